"""The pure core: a work item's state, and every decision about it. State and `now` go in, and facts come out."""
