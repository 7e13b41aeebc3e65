"""What labs call their columns: in LabWare, SampleManager and STARLIMS, and in several languages.

Each pattern is matched against a whole `word_key`. In a list, the most telling comes first.
"""

import re
import unicodedata
from collections.abc import Iterable

_BRACKETS = re.compile(r"[(\[][^()\[\]]*[)\]]")


def word_key(text: str) -> str:
    """`N° d'échantillon (LIMS)` gives `ndechantillon`."""
    plain = unicodedata.normalize("NFKD", _BRACKETS.sub("", text).casefold().replace("#", "no"))
    return "".join(filter(str.isalnum, plain))


def named(pattern: re.Pattern[str], headers: Iterable[str]) -> list[str]:
    return [header for header in headers if pattern.fullmatch(word_key(header))]


def _tiers(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(pattern) for pattern in patterns]


_OF = "(of|de|del|dela|du|d|del?l|di|da|der)?"
_SAMPLE = "(sample|samp|proben?|echantillon|muestra|campione|amostra|monster)"
_NUMBER = "(no?|nr|num|number|nummer|numero)"
_CODE = "(id|code|codigo|codice|identifier|kennung|ref|reference)"
ID = _tiers(
    f"{_SAMPLE}{_CODE}|{_CODE}{_OF}{_SAMPLE}|(sample)?(textid|idtext)",
    f"{_SAMPLE}{_NUMBER}?|{_NUMBER}{_OF}{_SAMPLE}",
    f"{_SAMPLE}(name|bezeichnung)|(lab|labor|lims)(sample)?(id|{_NUMBER})|idnumeric|ordno"
    f"|(spectrum|scan)(id|name|code|{_NUMBER})",
    "id",
)

# When a sample was received or analysed is no use for pairing.
_SAMPLING = (
    "(samp|sampl(e|ed|ing)|taken|collect(ed|ion)|(proben?)?(ent)?nahme|proben?"
    "|prelevement|echantillonnage|muestreo|campionamento|prelievo|coleta|monstername)"
)
_WHEN = (
    "(date|time|date(and)?time|timestamp|datum|(uhr)?zeit|datum(uhr)?zeit|zeitpunkt|zeitstempel"
    "|heure|date(et)?heure|fecha|hora|fechay?hora|data|ora|data(e?h?ora)|tijd)"
)
SAMPLED = re.compile(
    f"{_SAMPLING}{_WHEN}|{_WHEN}{_OF}{_SAMPLING}"
    "|(sampled|taken|collected|(proben?)?(ent)?nahme|entnommen|preleve(ment)?|muestreo)"
    "(at|on|am|um|le)?"
)
WHEN = re.compile(_WHEN)

_COMPOSITE = f"({_SAMPLING}|composite|period)"
_START = "(start|from|beginn?|von|debut|desde|inicio|inizio)"
_END = "(end|to|until|stop|ende|bis|fin|hasta|fine)"
START, END = (re.compile(f"{_WHEN}?{_OF}{edge}{_WHEN}?") for edge in (_START, _END))
SAMPLING_START, SAMPLING_END = (
    re.compile(f"{_COMPOSITE}{edge.pattern}|{edge.pattern}{_OF}{_COMPOSITE}")
    for edge in (START, END)
)
ZONE = re.compile("(time)?zone|tz|zeitzone|fuseauhoraire|zonahoraria|utcoffset")

# A test may have several components, such as a weight, a temperature and the result itself.
TEST = _tiers(
    "(component|analyte?|param(eter|etre|etro)|property|determinand|constituent|komponente"
    "|(pruf)?merkmal|analito)(name|code|id)?|(result|reported)name",
    "(test|analysis|analyse|assay|determination|prufung|untersuchung|bestimmung|essai|analisis?"
    "|ensayo|prueba|prova)(name|code)?",
    "(test)?(method|methode|metodo|verfahren)(name|code)?",
)
_RESULT = "(result|value|(mess)?wert|(mess)?ergebnis|resulta(a?t|do)|valeur|valore?|risultato)"
VALUE = _tiers(
    f"(final|reported|formatted){_RESULT}|final|(result)?formattedentry|resulttext",
    f"(test|measured|result)?{_RESULT}",
    f"numeric{_RESULT}|(result)?numericentry|numres",
    "(result)?entry|reading|amount|concentration",
    rf"{_RESULT}\d",
)

UNIT = re.compile(
    "(result|reported)?(units?(ofmeasure(ment)?)?|uom|(mass)?einheit(en)?|unites?|unidad(es?)?"
    "|unita|eenheid)"
)
BASIS = re.compile("(result|reporting|moisture)?basis|bezug")
STATUS = re.compile(
    "(sample|test|result|proben?|ergebnis)?(status|state|statut|etat|estado|stato|flag|validity)"
)
# Rows that differ in one of these are not of one sample.
ORIGIN = re.compile(
    "(production)?(line|linie|ligne|linea)|(sampl(e|ing))?(point|location)|plant|anlage|tank"
    "|(proben?)?(ent)?nahme(stelle|ort)|produ[ck]t|(batch|lot|charge)(no|nr|number|id)?"
    "|(date)?(received|login)(date|on|at)?|eingang(sdatum)?"
)
REVISION = re.compile("(result)?(revision|rev|version)(no|number)?")
REPLICATE = re.compile(
    f"(rep|repl|replicate|repeat|dup|duplicate|det|run|wdh|wiederholung)(count|{_NUMBER})?"
)

VOID = re.compile(
    "(reject|cancel|supersed|superced|void|invalid|withdrawn|deleted|obsolete|replaced|discard"
    "|storn|verworfen|ungu?e?ltig|abgelehnt|ersetzt|annul|rejet|remplace|anulad|rechazad|scartat"
    "|afgekeurd|notvalid|notreportable).*"
)
VALID = re.compile("(is|result)?(valid|reportable|gultig)")
YES = re.compile("y|yes|t|true|1|x|j|ja|wahr|oui|vrai|si")
NO = re.compile("n|no|f|false|0|nein|falsch|non|faux")

# These start a row that is about the columns, and is no sample.
LEGEND = re.compile(
    "(min|max)(imum)?|mean|average|avg|median|sd|st(an)?d(ard)?dev(iation)?|count|mittelwert"
    "|moyenne|(lower|upper)?(spec(ification)?s?|limits?)|[lu]sl|target|soll(wert)?|lo[dq]|methode?"
)
