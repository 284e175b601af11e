"""The followers' state, reward, Q-network and classical guidance."""
