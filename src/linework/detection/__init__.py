"""From a picture to its map: model cards, the runtime, and what lies around the network."""
