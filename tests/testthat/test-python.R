test_that("values survive the trip to Python and back", {
  skip_without_python()
  table <- data.frame(
    "IPA label" = c("\u0283", "t\u0361\u0283\u02b0", NA, "NA"),
    stress = factor(c("weak", "strong", NA, "weak"), c("weak", "unused", "strong")),
    duration = c(0.1 + 0.2, NA, Inf, 1e-300), samples = c(2^53 - 1, 2^31, 0, -1),
    check.names = FALSE
  )
  sent <- list(table = table, form = array(1:24 / 7, 2:4), words = c("a", "b"), limit = Inf,
               sparse = Matrix::sparseMatrix(1:2, 2:1, x = c(3, 4)))
  expect_identical(call_python("Study", "contrast", sent)$tables, sent)
})

test_that("a corpus goes from recordings to a verdict and a plot", {
  skip_without_python()
  corpus <- simulate_corpus(file.path(withr::local_tempdir(), "corpus"))
  tokens <- subset(read_corpus(corpus), word %in% c("wait", "weight"))
  form <- time_normalized_spectrograms(tokens)
  expect_equal(dim(form), c(nrow(tokens), 21, 50))
  expect_equal(time_normalized_spectrograms(tokens[7, ])[1, , ], form[7, , ], tolerance = 1e-5)
  expect_equal(dim(pitch_contours(tokens[1:2, ], steps = 9)), c(2, 1, 9))

  fit <- difference_gam(form, tokens)
  test <- contrast_test(form, tokens, covariates = "speaker")
  expect_lt(test$p_value, 0.01)
  expect_equal(test$covariates, "speaker")
  expect_gt(cor(c(test$difference), c(fit$difference)), 0.7)
  expect_true(test$region[which.max(fit$difference)])
  expect_output(print(test), "differ")
  plot <- ggplot2::autoplot(fit, test = test, frequencies = band_frequencies())
  expect_gt(nrow(utils::tail(ggplot2::ggplot_build(plot)$data, 1)[[1]]), 4)
})

test_that("a mistake is an R error with Python's message", {
  skip_without_python()
  expect_refused(time_normalized_spectrograms(data.frame(word = "a")), "no column")
  expect_error(band_frequencies(NULL), "TypeError")
})

test_that("an estimator stays in Python, and its methods can be called", {
  skip_without_python()
  cues <- call_python("cue_matrix", c("abc", "abd"), n = 3)[[1]]
  model <- call_python("LDL")
  model$fit(cues, diag(2))
  expect_equal(model$comprehend(cues), diag(2), tolerance = 1e-3)
})

test_that("setup_python() remembers a Python that has Semaphone, and refuses others", {
  skip_without_python()
  withr::local_envvar(R_USER_CONFIG_DIR = withr::local_tempdir())
  expect_refused(setup_python(tempdir()), "was not found")
  expect_null(recorded_python())
  setup_python(Sys.getenv("RETICULATE_PYTHON"))
  expect_equal(setup_python(), Sys.getenv("RETICULATE_PYTHON"))
  expect_true(dir.exists(file.path(recorded_python()$packages, "semaphone")))
})

test_that("read_study() refuses what is not a study that it can read", {
  folder <- withr::local_tempdir()
  expect_refused(read_study(folder), "not a results folder")
  manifest <- list(format = "semaphone-results", format_version = 99, tables = list("pairs"))
  file <- file.path(folder, "manifest.json")
  write <- function() jsonlite::write_json(manifest, file, auto_unbox = TRUE)
  write()
  expect_refused(read_study(folder), "Upgrade")
  manifest$format_version <- 1
  write()
  expect_refused(read_study(folder), "pairs.arrow is missing or damaged")
})
