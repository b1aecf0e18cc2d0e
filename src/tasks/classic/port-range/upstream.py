#!/usr/bin/python3
"""Gives one quote for each request."""

import sys

import microweb

microweb.serve(int(sys.argv[1]), lambda request: (200, f"quote for {request.path}\n"))
