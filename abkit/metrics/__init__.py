"""Built-in and custom metrics, as one type of definition."""
