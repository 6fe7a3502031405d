"""The work of each command, which joins the layers."""
