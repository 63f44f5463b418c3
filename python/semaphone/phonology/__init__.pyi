from .dictionary import load_dictionary as load_dictionary
from .homophones import find_homophones as find_homophones
from .phones import bare_phone as bare_phone
from .phones import phone_class as phone_class
from .phones import phone_classes as phone_classes
