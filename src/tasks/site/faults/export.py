#!/usr/bin/python3
"""Follows new orders for the analysts, with one connection for each reader."""

import os
import select
import time

import psycopg2

readers: list[psycopg2.extensions.connection] = []
while True:
    try:
        while len(readers) < int(os.environ["READERS"]):
            reader = psycopg2.connect("")
            reader.autocommit = True
            reader.cursor().execute("LISTEN new_order")
            readers.append(reader)
    except psycopg2.OperationalError:
        time.sleep(0.1)
    for reader in select.select(readers, [], [], None if readers else 0)[0]:
        try:
            reader.poll()
        except psycopg2.Error:
            readers.remove(reader)
