test_that("form_gamm's curve is that of bam for the formula that it reports", {
  skip_without_python()
  long <- simulate_tracks(n = 60, speakers = 6, steps = 7, effect = 150, token_sd = 20)
  tokens <- long[long$start, c("speaker", "group")]
  gamm <- form_gamm(array(matrix(long$f2, ncol = 7, byrow = TRUE), c(60, 1, 7)), tokens, ~ group,
                    k = 5)
  rows <- transform(gamm$fits[[1]]$model, start = time == 0)
  peer <- quietly(mgcv::bam(as.formula(gamm$models$formula), data = rows, rho = gamm$models$rho,
                            AR.start = start))
  at <- function(level) predict(peer, replace(rows[1:7, ], "group", level), type = "lpmatrix")
  contrast <- at("b") - at("a")
  se <- unname(standard_errors(contrast, vcov(peer)))
  expect_lt(max(abs(gamm$cells$estimate - contrast %*% coef(peer)) / se), 0.1)
  expect_equal(gamm$cells$standard_error, se, tolerance = 0.1)

  expect_equal(tidy(gamm)$contrast, "b - a")
  expect_equal(glance(gamm)$nobs, 420)
  expect_equal(ggplot2::layer_data(ggplot2::autoplot(gamm), 3)$y, as.data.frame(gamm)$estimate)
  expect_equal(ggplot2::layer_data(ggplot2::autoplot(gamm, "autocorrelation"), 3)$y,
               gamm$autocorrelation$after)
  expect_output(print(gamm), "form_test\\(\\) gives the verdict")
})

test_that("a simultaneous band is t's for one cell, and Sidak's for independent ones", {
  band <- function(root, df) {
    effect <- list(estimate = rep(2.5, nrow(root)), root = root)
    withr::with_seed(1, simultaneous_band(list(effect), df, 0.05, draws = 20000))
  }
  expect_equal(band(matrix(1, 9), 7)$margin[1], qt(0.975, 7), tolerance = 0.02)
  expect_equal(band(diag(9), 1e5)$p_value, 1 - (1 - 2 * pnorm(-2.5))^9, tolerance = 0.05)
})
