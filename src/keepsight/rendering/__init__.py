"""Effects that are painted on a video from its tracks."""
