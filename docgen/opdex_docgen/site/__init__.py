"""`opdex docs`: a ready Sphinx project around the extension. Sphinx is imported only if there is work for it."""
