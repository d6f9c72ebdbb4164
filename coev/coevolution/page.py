PAGE = "coevolution.html"


def coevolution_page(title, result):
    return ""
