# This file is yours: comments, notes and edits outlive every rerun. After a change, run the
# same command again with --force.
# To reject a zone, set its keep to false. To mask a candidate, set its keep to true.
# To reshape one, edit its polygon. To add one, list it under zones as - polygon: [[x, y], ...]
zones:
- id: 3
  keep: false  # only a pallet
  centre: [3.23, 2.78]
  area_m2: 8.79
  drawn: hd56ae14
  polygon: [[4.384, 4.473], [4.149, 4.532], [2.239, 4.502], [2.056, 4.469], [2.012, 4.434], [1.94, 4.145], [1.979, 1.378], [2.031, 1.095], [2.146, 1.012], [4.146, 1.017], [4.388, 1.059], [4.504, 1.321], [4.461, 4.246]]
- id: 1
  keep: true
  centre: [8.52, 4.98]
  area_m2: 6.43
  drawn: h89b1a8c
  polygon: [[8.106, 6.333], [7.937, 6.31], [7.687, 6.191], [7.418, 5.961], [7.217, 5.669], [7.098, 5.335], [7.081, 4.788], [7.145, 4.439], [7.298, 4.119], [7.528, 3.849], [7.842, 3.701], [8.118, 3.666], [8.887, 3.67], [9.163, 3.707], [9.42, 3.815], [9.592, 3.957], [9.793, 4.249], [9.911, 4.583], [9.929, 5.13], [9.865, 5.479], [9.712, 5.799], [9.482, 6.069], [9.19, 6.27], [9.07, 6.312], [8.875, 6.337]]
- polygon: [[12, 7], [13, 7], [13, 8]]
candidates: []
