durations <- simulate_durations()
formula <- log(duration) ~ affix + rate + following + (1 + rate | speaker)
model <- quietly(mixed_model(formula, durations))
direct <- quietly(lmerTest::lmer(formula, durations))

test_that("the teaching data give the recorded fit", {
  teaching <- subset(shared_table("s_durations_teaching.csv"), typeOfS %in% c("nm", "pl"))
  expected <- shared_table("teaching_fit.csv")
  fit <- mixed_model(sDurLog ~ typeOfS + speakingRate + baseDurLog + pauseBin + biphoneProbSumBin +
                       folType + (1 | speaker), teaching)
  expect_equal(coefficient_table(fit)[names(expected)], expected, tolerance = 1e-5)
  expect_near(variance_table(fit)$estimate, c(0.186930, 0.236552), 1e-6)
  expect_near(r_squared(fit), c(0.4893, 0.6856), 1e-4)
})

test_that("a singular fit is a warning", {
  expect_warning(mixed_model(sDurLog ~ Affix + (1 | Word), shared_table("s_durations.csv")),
                 "singular")
})

test_that("tables agree with lmerTest, MuMIn and car, for our models and the user's own", {
  skip_if_not_installed("MuMIn")
  skip_if_not_installed("car")
  for (fit in list(model, quietly(lme4::lmer(formula, durations)))) {
    expect_equal(as.matrix(quietly(coefficient_table(fit))[2:6]), coef(summary(direct)),
                 ignore_attr = TRUE)
    expect_equal(quietly(anova_table(fit))$p_value, anova(direct)[["Pr(>F)"]])
    expect_equal(r_squared(fit), c(MuMIn::r.squaredGLMM(direct)), ignore_attr = TRUE)
    expect_equal(variance_inflation(fit)$gvif, unname(car::vif(direct)[, "GVIF"]))
  }
})

test_that("a model without random effects has the same tables", {
  skip_if_not_installed("car")
  plain <- mixed_model(log_duration ~ affix * following + rate, durations)
  sums <- lm(log_duration ~ affix * following + rate, durations,
             contrasts = list(affix = "contr.sum", following = "contr.sum"))
  expect_equal(as.matrix(coefficient_table(plain)[c(2, 3, 5, 6)]), coef(summary(plain)),
               ignore_attr = TRUE)
  expect_equal(anova_table(plain)$f, car::Anova(sums, type = 3)[2:5, "F value"])
})

test_that("update() works on the models", {
  expect_equal(names(lme4::fixef(quietly(update(model, . ~ . - following)))),
               c("(Intercept)", "affixPL", "rate"))
  wider <- quietly(update(model, . ~ . + sqrt(l1norm)))
  expect_contains(predictor_strength(wider)$predictor, "l1norm")
  expect_length(coef(update(mixed_model(duration ~ rate + affix, durations), . ~ . - rate)), 2)
})

test_that("predictor strength is the marginal R2 lost in a refit", {
  strength <- predictor_strength(model)
  without <- quietly(lme4::lmer(update(formula, . ~ . - following), durations))
  expect_equal(strength$predictor[1], "following")
  expect_near(strength$r2_lost[1], r_squared(direct)[[1]] - r_squared(without)[[1]], 1e-4)
})

test_that("pairwise comparisons agree with lmerTest and with TukeyHSD", {
  ours <- pairwise_comparisons(model, "following")
  theirs <- lmerTest::difflsmeans(model, "following")
  expect_equal(ours$estimate, -theirs$Estimate)
  expect_equal(ours$p_unadjusted, theirs[["Pr(>|t|)"]])
  ours <- pairwise_comparisons(lm(log_duration ~ following, durations))
  expect_equal(as.matrix(ours[c("estimate", "lower", "upper", "p_value")]),
               TukeyHSD(aov(log_duration ~ following, durations))$following, ignore_attr = TRUE)
})

test_that("a comparison that the design cannot identify has no estimate", {
  durations$voiced <- durations$following == "vowel"
  fit <- quietly(mixed_model(log_duration ~ voiced + following + (1 | speaker), durations))
  expect_equal(is.na(pairwise_comparisons(fit)$estimate), c(TRUE, FALSE, TRUE, TRUE))
})

test_that("effects are average predictions, transformed back", {
  durations$list <- rep(1:3, 100)
  fit <- mixed_model(log(duration) ~ affix * poly(rate, 2) + factor(list) + (1 | speaker),
                     durations)
  average <- function(...) exp(mean(predict(fit, transform(durations, ...), re.form = NA)))
  effects <- effect_table(fit, points = 2)
  expect_equal(effects$level, c("NM", "PL", NA, NA, "1", "2", "3"))
  expect_equal(effects$estimate[c(2, 4, 6)], c(
    average(affix = factor("PL", c("NM", "PL"))), average(rate = max(rate)),
    exp(mean(predict(fit, transform(durations, list = 2), re.form = NA)))
  ))
  logged <- effect_table(lm(log_duration ~ rate, durations), logged = c("log_duration", "rate"))
  expected <- predict(lm(log_duration ~ rate, durations), data.frame(rate = log(logged$value)),
                      interval = "confidence")
  expect_equal(as.matrix(logged[c("estimate", "lower", "upper")]), exp(expected),
               ignore_attr = TRUE)
})

test_that("plots draw the tables", {
  effects <- effect_table(model)
  built <- ggplot2::ggplot_build(plot_effects(model))
  expect_equal(built$data[[3]]$y, effects$estimate[!is.na(effects$level)])
  expect_equal(c(na.omit(built$layout$panel_params[[1]]$x$get_labels())), c("NM", "PL"))
  points <- ggplot2::ggplot_build(plot_residuals(model))$data[[2]]
  expect_equal(points$y[1:300], c(scale(residuals(model))))
})

test_that("models are compared on their common rows by maximum likelihood", {
  durations$rate[1:10] <- NA
  small <- mixed_model(log_duration ~ affix + (1 | speaker), durations)
  expect_warning(large <- mixed_model(log_duration ~ affix + rate + (1 | speaker), durations),
                 "10 of 300 rows .* 10 in 'rate'")
  other <- mixed_model(log_duration ~ following + l1norm + (1 | speaker), durations)
  table <- compare_models(small = small, large = large, other = other)
  expected <- quietly(anova(update(large, . ~ . - rate, subset = !is.na(rate)),
                            update(large, subset = !is.na(rate))))
  expect_equal(table$n, rep(290, 3))
  expect_equal(table$aic[1:2], expected$AIC, tolerance = 1e-6)
  expect_equal(table$against, c(NA, "small", NA))
  expect_equal(table$chisq[2], expected$Chisq[2], tolerance = 1e-6)
  expect_refused(compare_models(small, lm(duration ~ affix, durations)), "share their response")
})

test_that("bad input is refused with its cause", {
  expect_refused(mixed_model(duration ~ Rate, durations), "no column 'Rate'")
  expect_refused(mixed_model(following ~ rate, durations), "must hold numbers")
  expect_refused(mixed_model("duration rate", durations), "not a formula")
  expect_refused(r_squared(glm(duration ~ rate, data = durations)), "binomial or Poisson")
  expect_refused(select_model(lm(duration ~ affix, durations, weights = rate)), "weights")
  expect_refused(pairwise_comparisons(model, "rate"), "no levels")
})
