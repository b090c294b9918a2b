"""The HTTP client for model servers and vector servers.

endpoint   sends JSON to one server, and turns every failure into an `EndpointError`
client     makes a single request, within limits of time and size
transport  gets the connections from the porter, since a sealed process can make none
"""
