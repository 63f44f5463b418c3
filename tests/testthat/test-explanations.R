test_that("a weak form is explained, and a planted meaning found", {
  skip_without_python()
  corpus <- simulate_corpus(file.path(withr::local_tempdir(), "corpus"), further = TRUE)
  tokens <- subset(read_corpus(corpus), word %in% c("to", "two"))
  tokens <- add_columns(tokens, "pronunciation", corpus)
  expect_equal(c(table(tokens$pronunciation)), c("T AH" = 36, "T UW" = 108))

  form <- measure(tokens, jobs = 1)
  rungs <- subset(explain_terms(form, tokens, ~ word, n_draws = 199), !is.na(p_value))
  expect_equal(rungs$step[rungs$p_value > 0.05], "pronunciation")

  senses <- withr::with_seed(1, matrix(rnorm(2 * nrow(tokens)), ncol = 2))
  form$values[, 1:8, ] <- form$values[, 1:8, ] + 4 * senses[, 1]
  expect_equal(meaning_test(form, tokens, senses, n_draws = 199)$verdict[1], "differs")
})
