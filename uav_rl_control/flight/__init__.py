"""Control loops and missions: messages in, messages out, no I/O."""
