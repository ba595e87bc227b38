"""A project or a lesson as one HTML file that needs no server, network or install.

Every model is trained here, and the page only shows the results. `controls` lists the sliders,
`states` trains a model for each of their positions, `panes` turns its pictures into data for
plotly, and `document` writes the file. The page's scripts and styles are in resources/web.
"""
