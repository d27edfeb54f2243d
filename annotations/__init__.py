"""The web side of Gusset, and the geometry and file formats that it rests on."""
