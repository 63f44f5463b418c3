from .checks import check_installation as check_installation
