"""`python -m regraft` is the regraft command."""

from _regraft_command import main

if __name__ == "__main__":
    main()
