"""Run the command line with ``python -m semaphone``."""

from semaphone.cli.main import main

if __name__ == "__main__":
    main()
