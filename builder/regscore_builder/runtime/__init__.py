"""How a job runs: the work folder that lets it resume, and the workers that share it."""
