#!/usr/bin/env python
from crawlerproject.cli import main

if __name__ == "__main__":
    main()
