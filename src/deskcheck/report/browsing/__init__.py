"""The data of the screens about answers. The report embeds some, and the viewer serves all."""
