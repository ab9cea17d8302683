"""`deskcheck view`: the web server, and what keeps a large and changing store quick to read."""
