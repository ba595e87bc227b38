"""Tables as people save them: lines or a sheet → rows of cells → Table → Selection → Dataset."""
