"""What the companies in 3GPP found in the large-scale calibration of TR 38.901 clause 7.8.1, at 6 GHz.

Each figure is the median of their results in R1-165974, as Fraunhofer HHI's QuaDRiGa tabulates it.
"""

PERCENTILES = range(5, 100, 5)

# fmt: off
MEDIANS_DB = {
    ("3gpp-uma", "coupling_gain_db"): (
        -150.4, -144.7, -140.6, -137.0, -133.9, -131.1, -128.4, -125.8, -123.1, -120.3,
        -117.5, -114.7, -111.8, -109.1, -106.1, -102.8, -98.8, -93.7, -86.0,
    ),
    ("3gpp-uma", "geometry_db"): (
        -1.0, 0.1, 1.1, 2.0, 2.9, 3.9, 5.0, 6.0, 7.2, 8.6,
        9.9, 11.3, 12.9, 14.7, 16.5, 18.6, 20.9, 23.4, 25.6,
    ),
    ("3gpp-umi", "coupling_gain_db"): (
        -142.3, -136.4, -132.4, -128.9, -125.8, -122.9, -120.3, -117.6, -115.0, -112.2,
        -109.5, -106.4, -103.2, -99.9, -96.2, -92.2, -87.6, -82.0, -74.8,
    ),
    ("3gpp-umi", "geometry_db"): (
        -1.7, -0.5, 0.4, 1.2, 2.1, 3.0, 4.0, 5.0, 6.1, 7.3,
        8.6, 9.9, 11.4, 13.0, 14.9, 17.0, 19.4, 22.1, 24.9,
    ),
}
# fmt: on
