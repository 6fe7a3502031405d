"""From events to a summary of each experiment. Each query serves all experiments at once."""
