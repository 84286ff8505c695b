"""The simulated series and fields that the shipped `bank-np` learns from. No real data goes in."""
