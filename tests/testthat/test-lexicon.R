test_that("the steps of a lexicon give the values of base R", {
  skip_without_python()
  forms <- list(c("K", "AE", "T"), c("K", "AE", "P"), "AY")
  cues <- cue_matrix(forms)
  expect_equal(colnames(cues)[c(1, 6)], c("# K AE", "# AY #"))
  meanings <- simulate_meanings(c("cat", "cap", "eye"), 8)
  lexicon <- fit_lexicon(forms, meanings)
  dense <- unname(as.matrix(cues))
  expect_near(lexicon$ldl$F_, t(dense) %*% solve(tcrossprod(dense), meanings), 1e-6)
  expect_equal(evaluate_lexicon(lexicon)$strict, c(1, 1))
  expect_equal(produce_forms(lexicon)$candidates$row, 1:3)
  productions <- produce_forms(lexicon, threshold = 0.3)
  expect_output(print(productions), "$candidates: 3 x", fixed = TRUE)
  expect_equal(lexicon_measures(lexicon, productions = productions)$threshold, rep(0.3, 3))
  both <- add_pseudowords(lexicon, list(c("T", "AE", "P")), words = "tap")
  expect_near(lexicon_measures(both)$nnc[4], max(stats::cor(both$S[4, ], t(meanings))), 1e-9)
})

test_that("a lexicon study takes a data frame with missing affixes", {
  skip_without_python()
  words <- data.frame(word = c("cat", "cats", "cap", "caps", "taps"),
                      base = c("cat", "cat", "cap", "cap", NA), affix = c(NA, "PL", NA, "PL", "PL"),
                      pseudoword = c(FALSE, FALSE, FALSE, FALSE, TRUE))
  study <- quietly(lexicon_study(words, withr::local_tempdir(), add = "alien", dimensions = 30))
  expect_equal(study$measures$affix, c("NM", "PL", "NM", "PL", "PL"))
  expect_equal(study$measures$unseen_cues, c(0, 0, 0, 0, 2))
  expect_equal(dim(read_lexicon(file.path(study$folder, "model.npz"))$S), c(5, 30))
})
