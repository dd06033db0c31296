from crawlerproject.cli import main

main()
