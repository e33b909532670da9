"""What a job computes. This code runs only in the limited child process."""
