"""Categories, the schedule table, dispatch, the task graph, runs and whole-site crawls."""
