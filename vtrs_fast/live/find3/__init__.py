"""The protocol of FIND3, so that its phone app and its scanners work with `vtrs live`.

Clients upload scans to `POST /data`, and the app reads fixes from a websocket. FIND3 groups devices
in a "family", and we use the family's name as the token. A "learning scan" has a location, and is
added to the survey.
"""
