"""`python -m app`, for where the `depthface` script is not on the path."""

from app.cli import main

if __name__ == "__main__":
    main()
