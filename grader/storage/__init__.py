"""Opens, upgrades and backs up the database, which holds the gradebook's tables and the server's.

Start at `opening`.
"""
