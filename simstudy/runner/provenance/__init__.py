"""What decides a number: the user's code, its inputs and the installed packages."""
