"""The course as a web application, on the gradebook that `grade` uses. Start at `urls` for the routes and `access` for
who may use them. `running` starts the web server and the background threads that `site` lists.
"""
