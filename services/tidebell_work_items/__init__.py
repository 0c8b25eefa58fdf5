"""The work-item service: runs workflows step by step, and resumes their waits."""
