#!/usr/bin/env python3
from dcnios.cli.main import main

if __name__ == "__main__":
    main()
