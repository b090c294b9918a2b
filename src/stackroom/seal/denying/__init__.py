"""What is to stay allowed goes in, and all else is denied. `selftest` tells what is in force.

On Linux, `seccomp` denies system calls and `landlock` files. Elsewhere, `hook` stops Python code.
"""
