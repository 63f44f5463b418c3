durations <- simulate_durations()
measures <- c("l1norm", "l2norm", "support", "density")

test_that("the screen gives Spearman's rho on the rows present", {
  durations$l2norm[1:20] <- NA
  durations$flat <- 1
  durations$copy <- durations$following
  pairs <- correlation_screen(durations, c("affix", measures, "flat", "following", "copy"))
  expect_equal(paste(pairs$a, pairs$b), c("following copy", "l1norm l2norm", "affix support"))
  expect_equal(pairs$rho, with(durations, c(
    1, cor(l1norm, l2norm, "complete.obs", "spearman"),
    cor(affix == "PL", support, method = "spearman")
  )))
})

test_that("the PCA is FactoMineR's, and follows the retention rules", {
  skip_if_not_installed("FactoMineR")
  predictors <- c("affix", "following", measures)
  ours <- mixed_pca(durations, predictors)
  theirs <- FactoMineR::FAMD(durations[predictors], ncp = 7, graph = FALSE)
  expect_equal(ours$components$eigenvalue, unname(theirs$eig[, 1]))
  enough <- which(theirs$eig[, 3] >= 80)[1]
  expect_equal(abs(as.matrix(ours$scores)), abs(theirs$ind$coord[, seq_len(enough)]),
               ignore_attr = TRUE)
  expect_equal(subset(ours$loadings, predictor == "l1norm")$loading[1],
               cor(durations$l1norm, ours$scores$Component1))
  expect_length(mixed_pca(durations, predictors, loading = 0.999)$scores, 0)
  expect_length(mixed_pca(durations, predictors, variance = 0)$scores, sum(theirs$eig[, 1] > 1))
})

test_that("exclusion keeps the better of two correlated predictors", {
  table <- competitive_exclusion(durations, "log_duration", rev(measures), "speaker")
  expect_equal(table$lost_to, c(NA, NA, "l1norm", NA))
  expect_equal(table$aic[3],
               AIC(lme4::lmer(log_duration ~ l2norm + (1 | speaker), durations, REML = FALSE)))
})

test_that("selection finds the planted model, with lme4's figures in its trace", {
  durations$list <- rep(1:4, each = 75)
  full <- quietly(mixed_model(log_duration ~ affix * rate + following + l1norm + density +
                                (1 + affix | speaker) + (1 | list), durations))
  selected <- select_model(full)
  planted <- log_duration ~ affix + rate + following + l1norm + (1 | speaker)
  expect_equal(formula(selected$model), planted, ignore_attr = TRUE)
  expect_setequal(subset(selected$trace, !kept)$term,
                  c("affix | speaker", "1 | list", "affix:rate", "density"))
  last <- subset(selected$trace, term == "following")
  expected <- drop1(lme4::lmer(planted, durations, REML = FALSE), "following", test = "Chisq")
  expect_equal(c(last$chisq, last$aic_gain), c(expected$LRT[2], diff(expected$AIC)),
               tolerance = 1e-5)
  expect_equal(last$f, anova(selected$model)["following", "F value"], tolerance = 1e-4)
  expect_contains(all.vars(formula(quietly(select_model(full, c("density", "list")))$model)),
                  c("density", "list"))
})

test_that("a term must pass each of the three tests", {
  test <- data.frame(f = 2.1, aic_gain = 0.1, p_value = 0.049)
  expect_true(passes(test, 0.05))
  for (failing in list(list(f = 1.9), list(aic_gain = -0.1), list(p_value = 0.051))) {
    expect_false(passes(modifyList(test, failing), 0.05))
  }
})

test_that("a real random slope stays, and holds its fixed effect in place", {
  swing <- 0.6 * (as.integer(factor(durations$speaker)) %% 2 - 0.5)
  durations$y <- durations$log_duration + 2 * swing * (durations$density - 0.5)
  for (random in c("(1 + density | speaker)", "(1 + density || speaker)")) {
    full <- quietly(mixed_model(paste("y ~ density +", random), durations))
    selected <- quietly(select_model(full))
    expect_contains(variance_table(selected$model)$term, "density")
    expect_contains(names(lme4::fixef(selected$model)), "density")
  }
})

test_that("selection keeps a useless predictor about one time in twenty", {
  kept <- vapply(1:60, function(seed) {
    data <- simulate_durations(120, 10, seed = seed)
    selected <- select_formula(log_duration ~ density + (1 | speaker), data, "speaker", 0.05)
    selected$trace$kept
  }, NA)
  expect_lte(sum(kept), qbinom(0.99, 60, 0.05))
})

test_that("inflated predictors go one at a time", {
  full <- mixed_model(log_duration ~ l1norm + l2norm + rate + (1 | speaker), durations)
  checked <- drop_inflated(full)
  expect_equal(nrow(checked$dropped), 1)
  expect_equal(checked$dropped$vif, max(variance_inflation(full)$vif), tolerance = 1e-6)
  expect_lt(max(variance_inflation(checked$model)$vif), 3)
})

test_that("trimming names the rows as the table does", {
  rownames(durations) <- paste0("token", 1:300)
  durations$duration[c(2, 50)] <- c(NA, 30)
  model <- quietly(mixed_model(log(duration) ~ rate + (1 | speaker), durations))
  trimmed <- trim_residuals(model)
  expected <- names(which(abs(scale(residuals(model))[, 1]) > 2.5))
  expect_contains(expected, "token50")
  expect_equal(trimmed$trimmed$row, expected)
  direct <- lme4::lmer(formula(model), durations[!rownames(durations) %in% expected, ])
  expect_equal(lme4::fixef(trimmed$model), lme4::fixef(direct))
})

test_that("one call gives models A, B and C, with the full models' estimates", {
  names(durations)[1:2] <- c("speaker id", "stop(\"\u0283\")")
  durations <- cbind(durations, flat = 1, empty = NA, twice = 2 * durations$rate)
  fits <- quietly(duration_models(
    durations, "log_duration", names(durations)[2], measures, random = "speaker id",
    covariates = c("rate", "following", "flat", "empty", "twice")
  ))
  expect_equal(subset(fits$left_out, model == "A")$term, c("flat", "empty", "twice"))
  expect_contains(all.vars(formula(fits$models$B)), "Component1")
  expect_equal(subset(fits$exclusion, !kept)$predictor, "l2norm")
  expect_contains(fits$trace$kind[fits$trace$model == "A"], "random slope")

  full <- lme4::lmer(log_duration ~ l1norm + support + density + rate + following +
                       (1 | `speaker id`), durations)
  trimmed <- subset(fits$trimmed, model == "C")$row
  final <- update(full, . ~ . - density, data = durations[-trimmed, ])
  table <- subset(fits$coefficients, model == "C")
  expect_equal(table$full_estimate, unname(lme4::fixef(full)))
  expect_equal(table$estimate, unname(lme4::fixef(final)[table$term]))
  expect_equal(fits$comparison$n, rep(300 - length(unique(fits$trimmed$row)), 3))
  expect_output(print(fits), "Model C: log_duration ~ l1norm")
  expect_s3_class(ggplot2::autoplot(fits, "C"), "ggplot")
})

test_that("the sequence copes with little to go on", {
  alone <- duration_models(durations, "log_duration", covariates = "density")
  expect_equal(alone$fit$formula, "log_duration ~ 1")
  apart <- duration_models(durations, "log_duration", "affix", "l1norm")
  expect_equal(apart$fit$formula[2], "log_duration ~ affix + l1norm")
  expect_equal(nrow(apart$components), 0)
  durations$rate <- sub(".", ",", durations$rate, fixed = TRUE)
  expect_refused(duration_models(durations, "log_duration", covariates = "rate"), "convert it")
  expect_refused(duration_models(durations[1:4, ], "log_duration", "affix", measures), "too few")
})

test_that("real, collinear measures with a singular random effect go through", {
  real <- shared_table("s_durations.csv")
  fits <- quietly(duration_models(real, "sDurLog", "Affix", names(real)[5:14], random = "Word"))
  rho <- with(fits$correlations, setNames(rho, paste(a, b)))
  expect_near(rho[c("path_counts path_entropies", "l1norm l2norm")], c(0.951, 0.952), 0.001)
  expect_match(fits$warnings, "Model A, full: .*singular", all = FALSE)
  expect_near(subset(fits$coefficients, model == "A")$full_estimate, c(-2.04293, -0.13547), 0.001)
})

test_that("numbers that were read as text are refused, and labels are not", {
  durations <- simulate_durations()
  fit <- function(rate) {
    durations$rate <- rate
    mixed_model(log_duration ~ rate, durations)
  }
  rounded <- round(durations$rate) + 0.5
  expect_refused(fit(chartr(".", ",", rounded)), "'rate' holds numbers as text, such as '\\d,5'")
  expect_refused(fit(replace(rounded, 3, "n/a")), "such as 'n/a'")
  expect_length(coef(fit(factor(rounded))), length(unique(rounded)))
  expect_length(coef(fit(rep_len(c("1", "2", "neutral"), nrow(durations)))), 3)

  pair <- simulate_pair(n = 20, bands = 3, steps = 5)
  pair$tokens$duration <- chartr(".", ",", pair$tokens$duration)
  expect_refused(difference_gam(pair$form, pair$tokens), "'duration' holds numbers as text")
})
