from .model import LDL as LDL
