"""Takes in rosters and downloads. Each is first planned, which changes nothing, then applied, and can be undone."""
