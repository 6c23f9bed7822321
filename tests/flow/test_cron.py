"""Cron schedules, in the form that both of NiFi's schedulers read alike."""

import random
import re

import pytest

from dcnios.flow.schedule import nifi_cron

TRANSLATED = {
    "30 2 * * *": "0 30 2 * * ?",
    "*/5 * * * mon-fri": "0 */5 * ? * MON,TUE,WED,THU,FRI",
    "0 0 29,30 2 *": "0 0 0 29,30 2 ?",
    "0 0 * * 0": "0 0 0 ? * SUN",
    "0 0 * * 7": "0 0 0 ? * SUN",
    "0 0 * * 1": "0 0 0 ? * MON",
    "0 0 * * 6-0": "0 0 0 ? * SUN,SAT",
    "0 0 0 ? * 1": "0 0 0 ? * SUN",
    "0 0 0 ? * SAT-SUN": "0 0 0 ? * SUN,SAT",
    "0 0 0 ? * 6#3": "0 0 0 ? * FRI#3",
    "0 0 0 ? * 6L": "0 0 0 ? * FRIL",
    "0 0 0 L-2 * ? *": "0 0 0 L-2 * ?",
    "0 0 0 15W * ?": "0 0 0 15W * ?",
    "0 0 1 jan-jun/2 *": "0 0 0 1 1-6/2 ?",
}
REFUSED = {
    "0 0 30 2 *": "This date never comes",
    "0 0 31 APR,JUN *": "This date never comes",
    "0 0 0 L-29 * ?": "gets the day 'L-29' wrong",
    "0 0 0 31W * ?": "gets the day '31W' wrong",
    "@daily": "has five fields",
    "0 0 0 * * ? 2030": "cannot schedule by year",
    "0 24 * * *": "'24' is no hour",
    "0 0 0 ? * 0": "'0' is no weekday",
    "0 0 1 * MON": "not both",
    "0 22-2 * * *": "runs backwards",
    "*/0 * * * *": "'*/0' is no minute",
    "*/90 * * * *": "The step of '*/90' is too long",
    "0 0 32W * *": "'32W' is no day",
    "0 0 * * MON,TUE#2": "follows a single weekday",
}
FIELDS = ["*"] * 12 + [
    "?",
    "0",
    "1",
    "7",
    "1-5",
    "*/2",
    "1,3",
    "L",
    "2#1",
    "MON",
    "MAY",
    "60",
    "-",
    "٣",
    "1/",
]


@pytest.mark.parametrize("text", TRANSLATED)
def test_translated(text):
    assert nifi_cron(text) == TRANSLATED[text]


@pytest.mark.parametrize("text", REFUSED)
def test_refused(text):
    with pytest.raises(ValueError, match=re.escape(REFUSED[text])):
        nifi_cron(text)


def test_a_translation_is_final_and_has_no_weekday_numbers():
    chance = random.Random(1)
    for _ in range(5000):
        text = " ".join(chance.choices(FIELDS, k=chance.choice([5, 6])))
        try:
            translated = nifi_cron(text)
        except ValueError as error:
            assert str(error).endswith("."), text
            continue
        *_, day, _, weekday = translated.split()
        assert nifi_cron(translated) == translated
        assert (day == "?") != (weekday == "?"), text
        assert re.fullmatch(r"\?|[A-Z,]+(#\d)?", weekday), text
