"""Clients of the socket: cnmctl and the web page."""
