"""Parse gold files into items. No other package depends on the file format of a data set."""
