library(testthat)
library(semaphone)

test_check("semaphone")
