"""Who is scanned when: categories, the schedule table, runs, operations and whole-site crawls."""
