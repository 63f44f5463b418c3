#' Set up or find the Python side
#'
#' Reading corpora, spectrograms, embeddings, tests and studies run in Python. Call this once, in a
#' new R session; later sessions remember the choice. Under `./run R` it is not needed.
#'
#' @param path The folder of a clone of Semaphone, whose environment is created if it does not exist
#'   yet, which takes a few minutes. Or a Python program that has Semaphone installed. By default,
#'   the first of these to work: the last choice, the working directory, and `python3` on the path.
#' @return The Python program, invisibly.
#' @examples
#' \dontrun{
#' setup_python("~/semaphone")
#' }
#' @export
setup_python <- function(path = NULL) {
  candidates <- if (is.null(path)) c(recorded_python()$python, ".", Sys.which("python3")) else path
  for (candidate in path.expand(candidates)) {
    found <- probe_python(candidate)
    if (!is.null(found)) break
  }
  if (is.null(found)) {
    stop_input("Semaphone's Python side was not found in ", quoted(candidates), ". Name the ",
               "folder of a clone of Semaphone, or a Python program in which it is installed.")
  }
  dir.create(dirname(python_record()), showWarnings = FALSE, recursive = TRUE)
  jsonlite::write_json(found, python_record(), auto_unbox = TRUE)
  if (reticulate::py_available() && is.null(session$console)) {
    message("Another Python is already running. Restart R to use Semaphone's.")
  }
  invisible(found$python)
}

python_record <- function() {
  file.path(tools::R_user_dir("semaphone", "config"), "python.json")
}

recorded_python <- function() {
  if (file.exists(python_record())) jsonlite::read_json(python_record())
}

probe_python <- function(path) {
  clone <- all(file.exists(file.path(path, c("run", "python/semaphone"))))
  if (!clone && !utils::file_test("-f", path)) {
    return(NULL)
  }
  probe <- c("-c", "import sys, semaphone; print(sys.executable); print(semaphone.__path__[0])")
  command <- if (clone) c("bash", file.path(path, "run"), "python", probe) else c(path, probe)
  lines <- suppressWarnings(
    system2(command[1], shQuote(command[-1]), stdout = TRUE, stderr = if (clone) "" else FALSE)
  )
  if (is.null(attr(lines, "status")) && length(lines) == 2) {
    list(python = lines[1], packages = dirname(lines[2]))
  }
}

use_recorded_python <- function() {
  recorded <- recorded_python()
  reticulate::use_python(recorded$python, required = TRUE)
  # A clone's package is not installed in its environment, and worker processes need it too.
  Sys.setenv(PYTHONPATH = paste(c(recorded$packages, setdiff(Sys.getenv("PYTHONPATH"), "")),
                                collapse = .Platform$path.sep))
}
