"""The activities that copy, move and delete files, here and on servers."""
