"""From the scans that an instrument sends to the spectra that a model can score.

`sieve` keeps those that are this line's and new. `references` turns counts into reflectance.
`scoring` puts each on its model's axis, and `averaging` makes one spectrum of several.
`conditioner` calls them in that order.
"""
