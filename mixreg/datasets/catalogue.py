"""Each bundled data set, with its credit and the licence of the R package that it comes from."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class DataSet:
    """A bundled table. ``factors`` gives R's order of levels where that is not the sorted one."""

    name: str
    description: str
    credit: str
    package: str
    factors: Mapping[str, tuple[str, ...] | None] = field(default_factory=dict, repr=False)

    @property
    def licence(self) -> str:
        """The licence of the package that ships the data."""
        return _LICENCES[self.package]


_LICENCES = {
    "cluster": "GPL-2.0-or-later",
    "datasets": "GPL-2.0-only OR GPL-3.0-only",
    "flexmix": "GPL-2.0-or-later",
    "gclus": "GPL-2.0-or-later",
    "HSAUR3": "GPL-2.0-only",
    "MASS": "GPL-2.0-only OR GPL-3.0-only",
    "mclust": "GPL-2.0-or-later",
    "mixtools": "GPL-2.0-or-later",
    "pls": "GPL-2.0-only",
    "poLCA": "GPL-2.0-or-later",
    "rrcov": "GPL-3.0-or-later",
}


def _sorted(*columns: str) -> dict[str, None]:
    return dict.fromkeys(columns)


_TRAITS = ("MORAL", "CARES", "KNOW", "LEAD", "DISHON", "INTEL")
_SURVEY_ANSWERS = {
    "PURPOSE": ("Good", "Depends", "Waste of time"),
    "ACCURACY": ("Mostly true", "Not true"),
    "UNDERSTA": ("Good", "Fair/Poor"),
    "COOPERAT": ("Interested", "Cooperative", "Impatient"),
}

# fmt: off
DATA_SETS = {entry.name: entry for entry in (
    DataSet("acidity", "Acidity index of 155 lakes", "Crawford et al. 1994", "mclust"),
    DataSet("agriculture", "Income and farm work in 12 countries", "Eurostat 1994", "cluster"),
    DataSet("banknote", "Six measurements of 200 Swiss banknotes", "Flury and Riedwyl 1988",
            "mclust", _sorted("Status")),
    DataSet("betablocker", "Deaths in a trial of beta-blockers at 22 centres",
            "Yusuf et al. 1985, through McLachlan and Peel 2000", "flexmix",
            _sorted("Center", "Treatment")),
    DataSet("carcinoma", "Seven pathologists' ratings of 118 slides", "Agresti 2002", "poLCA"),
    DataSet("cheating", "Cheating and grades of 319 students", "Dayton 1998", "poLCA"),
    DataSet("ChickWeight", "Weights of 50 chicks in their first 21 days",
            "Crowder and Hand 1990", "datasets", _sorted("Chick", "Diet")),
    DataSet("CO2data", "GNP and carbon dioxide per head in 28 countries",
            "Hurn, Justel and Robert 2003", "mixtools", _sorted("country")),
    DataSet("crabs", "Five measurements of 200 crabs", "Campbell and Mahon 1974", "MASS",
            _sorted("sp", "sex", "index")),
    DataSet("diabetes", "Three blood measurements of 145 adults, with the error in row 104 of "
            "insulin (45 for 455) that mclust ships", "Reaven and Miller 1979", "mclust",
            _sorted("class")),
    DataSet("diabetes5", "Five measurements of the same 145 adults", "Reaven and Miller 1979",
            "rrcov", {"group": ("normal", "chemical", "overt")}),
    DataSet("election", "How 1,785 voters saw two candidates", "National Election Studies 2000",
            "poLCA", _sorted(*(trait + candidate for candidate in "GB" for trait in _TRAITS))),
    DataSet("faithful", "272 eruptions of Old Faithful", "Härdle 1991; Azzalini and Bowman 1990",
            "datasets"),
    DataSet("gss82", "Attitudes of 1,202 people to surveys", "McCutcheon 1987", "poLCA",
            _SURVEY_ANSWERS),
    DataSet("hemophilia", "Two blood measurements of 75 women",
            "Habbema, Hermans and van den Broek 1974", "rrcov", _sorted("gr")),
    DataSet("iris", "Four measurements of 150 flowers", "Anderson 1935; Fisher 1936", "datasets",
            _sorted("Species")),
    DataSet("mayonnaise", "Near-infrared spectra of 54 samples of six oils, in triplicate",
            "Indahl, Sahni, Kirkhus and Næs 1999", "pls", _sorted("oil.type", "sample", "train")),
    DataSet("NPreg", "200 simulated rows from two regressions",
            "Leisch 2004", "flexmix", _sorted("class", "id1", "id2")),
    DataSet("octane", "Octane number (y) and near-infrared spectrum of 39 petrols",
            "Esbensen, Schoenkopf and Midtgaard 1994", "rrcov"),
    DataSet("patent", "Patents and research spending of 70 companies",
            "Wang, Cockburn and Puterman 1998", "flexmix", _sorted("Company")),
    DataSet("planets", "Mass and orbit of 101 exoplanets", "Mayor and Frei 2003", "HSAUR3"),
    DataSet("pottery", "Nine oxides in 45 Romano-British pots", "Tubb, Parker and Nickless 1980",
            "HSAUR3", _sorted("kiln")),
    DataSet("thyroid", "Five thyroid tests of 215 patients", "Coomans et al. 1983, through UCI",
            "mclust", _sorted("Diagnosis")),
    DataSet("USairpollution", "Air pollution in 41 US cities", "Sokal and Rohlf 1981", "HSAUR3"),
    DataSet("USArrests", "Arrests in the 50 US states",
            "World Almanac and US Statistical Abstracts 1975, through McNeil 1977", "datasets"),
    DataSet("values", "216 people's answers to four dilemmas", "Stouffer and Toby 1951", "poLCA"),
    DataSet("wdbc", "Thirty features of 569 breast masses",
            "Mangasarian, Street and Wolberg 1995, through UCI", "mclust",
            _sorted("ID", "Diagnosis")),
    DataSet("wine", "Thirteen measurements of 178 wines", "Forina et al., PARVUS", "gclus",
            _sorted("Class")),
)}
# fmt: on
